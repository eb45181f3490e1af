// What the coordinator last said of the cameras and of itself. main.js keeps it up to date.

export const fleet = {
  /** By name. Null until the first word. */
  cameras: null,
  health: null,
  reachable: true,

  /** Whether the cameras may be other than they are shown. */
  get stale() {
    return !this.reachable || this.health?.connected === false;
  },

  camera(name) {
    return this.cameras?.find((camera) => camera.camera === name);
  },

  /** Changes whenever an answer about the history may have. */
  get version() {
    const { stored_events, stored_tracks, gallery_changes, photo_changes } = this.health ?? {};
    const motion = this.cameras?.map((camera) => [camera.motion, camera.zones_in_motion]);
    return JSON.stringify([this.stale, stored_events, stored_tracks, gallery_changes, photo_changes, motion]);
  },
};
