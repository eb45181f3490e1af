"""Frame to keypoints and mask. No I/O and no clock."""
