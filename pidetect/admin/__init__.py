"""What a person runs beside the daemon: doctor, the control client, config editing and recording."""
