"""Video clips of the camera's frames."""
