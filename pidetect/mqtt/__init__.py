"""The wire: topics, message types, connections and Home Assistant discovery."""
