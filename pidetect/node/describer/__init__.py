"""Views of the objects in front of the camera, for the coordinator to recognise."""
