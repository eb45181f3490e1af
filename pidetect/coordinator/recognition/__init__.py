"""Groups the views that cameras publish into objects."""
