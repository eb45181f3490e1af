// Reads COCO's compressed run lengths, so that the coordinator never has to decode a mask.

/** Run lengths, background first. Each is stored in 5-bit groups, and from the fourth on as a difference. */
function* runLengths(counts) {
  const runs = [];
  let value = 0;
  let weight = 1;
  for (const letter of counts) {
    const code = letter.charCodeAt(0) - 48;
    value += (code & 0x1f) * weight;
    weight *= 32;
    if (code & 0x20) continue;
    if (code & 0x10) value -= weight;
    runs.push(runs.length > 2 ? value + runs.at(-2) : value);
    yield runs.at(-1);
    [value, weight] = [0, 1];
  }
}

/** The foreground as vertical strips [x, top, bottom). It stops at a run that does not fit. */
export function* strips({ size: [height, width], counts }) {
  let start = 0;
  let foreground = false;
  for (const length of runLengths(counts)) {
    const end = start + length;
    if (!(length >= 0 && end <= height * width)) return;
    for (let at = start; foreground && at < end;) {
      const x = Math.floor(at / height);
      const stop = Math.min(end, (x + 1) * height);
      yield [x, at - x * height, stop - x * height];
      at = stop;
    }
    [start, foreground] = [end, !foreground];
  }
}
