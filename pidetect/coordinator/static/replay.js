// The dialog that replays one episode, and tells what each of its objects did.

import { Loader } from "./api.js";
import { byId, el, fill, muted, terms } from "./dom.js";
import { captionOf, endingOf, lengthOf, nameOf, titleOf } from "./episode.js";
import { fleet } from "./fleet.js";
import { clock, moment, sentence, span } from "./format.js";
import { arrowOf } from "./geometry.js";
import { Picture } from "./picture.js";
import { bindDialog, linkTo } from "./route.js";
import { drawMoment, drawOverview, figuresOf, frameOf } from "./tracks.js";

const LONGEST_SECONDS = 15; // A longer episode is played faster.

const follow = bindDialog(byId("replay"), "episode");
const picture = new Picture("The replay");
const slider = byId("replay-slider");
const playButton = byId("replay-play");
const loader = new Loader(async (get) => show((await get(`episodes/${encodeURIComponent(id)}`)).json), fail);

let id;
let episode;
let figures = [];
/** The times at the slider's ends. */
let [first, last] = [0, 0];
/** The time that is shown, or null for the overview. */
let time = null;
let animation = null;

byId("replay-stage").append(picture.element);
playButton.onclick = () => (animation ? seek(time) : play());
slider.oninput = () => seek(first + slider.valueAsNumber * (last - first));

export const replayDialog = {
  open() {
    const wanted = follow();
    if (wanted === id) return;
    [id, episode, figures] = [wanted, undefined, []];
    seek(null);
    byId("replay-body").hidden = true;
    fill(byId("replay-title"), "Loading…");
    if (id !== undefined) loader.restart(fleet.version);
  },

  update() {
    if (id !== undefined) loader.refresh(fleet.version);
    if (episode) fill(byId("replay-facts"), ...terms(factsOf(episode)));
  },
};

function show(fresh) {
  if (id === undefined) return;
  const isNew = !episode;
  [episode, figures] = [fresh, figuresOf(fresh)];
  const times = figures.flatMap(({ path }) => path.map(([when]) => when));
  [first, last] = [Math.min(...times), Math.max(...times)];
  byId("replay-body").hidden = false;
  byId("replay-controls").hidden = !(last > first);
  fill(byId("replay-title"), `${episode.camera} · `, ...titleOf(episode));
  fill(byId("replay-objects"), ...figures.map(storyOf), episode.more_tracks && muted("More are not shown."));
  picture.say(captionOf(episode));
  replayDialog.update();
  draw();
  const mayMove = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  if (isNew && last > first && mayMove && !episode.photo) play();
}

function fail(error) {
  if (!episode) fill(byId("replay-title"), `${sentence(error.message)}.`);
}

function draw() {
  if (!episode) return;
  const [shown, objects, at] = [episode, figures, time];
  picture.draw(
    frameOf(shown),
    (surface) =>
      at === null
        ? drawOverview(surface, shown, objects, { named: true })
        : drawMoment(surface, shown, objects, at),
  );
  picture.showPhoto(episode.photo);
  slider.value = time === null ? 1 : (time - first) / (last - first);
  fill(byId("replay-time"), last > first && clock(time ?? last));
}

function seek(to) {
  cancelAnimationFrame(animation);
  [time, animation] = [to, null];
  fill(playButton, "Play");
  draw();
}

function play() {
  const speed = Math.max(1, (last - first) / LONGEST_SECONDS);
  const [from, began] = [time !== null && time < last ? time : first, performance.now()];
  fill(playButton, "Pause");
  (function step() {
    time = from + (speed * (performance.now() - began)) / 1000;
    if (time >= last) return seek(null);
    animation = requestAnimationFrame(step);
    draw();
  })();
}

function factsOf({ camera, start, time_uncertain, clips, recognised }) {
  const links = new Map(recognised.map((object) => [object.id, nameOf(object)]));
  const link = ([object, name]) => el("a", { href: linkTo("objects", { object }) }, name);
  return [
    ["Started", `${moment(start)}${time_uncertain ? ", by a clock that was not set" : ""}`],
    ["Lasted", lengthOf(episode)],
    ["Ending", endingOf(episode)],
    ["Clip", clips.length && el("span", {}, el("code", {}, clips.join(" to ")), muted(` on ${camera}`))],
    ["Recognised", links.size && el("span", { className: "links" }, ...[...links].map(link))],
  ];
}

function storyOf({ id: object, tint, done, actions }) {
  const title = el("h3", {}, `#${object}`, muted(done?.duration ? `in view for ${span(done.duration)}` : ""));
  title.style.setProperty("--tint", tint);
  const row = (when, words) =>
    el(
      "li",
      {},
      el("button", { onclick: () => seek(when) }, el("time", {}, clock(when)), el("span", {}, words)),
    );
  const rows = [
    episode.objects.some((each) => each.id === object) && [episode.start, "Set it off"],
    ...actions.map((action) => [action.time, actionInWords(action)]),
    done && [done.path?.at(-1)[0] ?? done.time, "Last seen"],
  ].filter(Boolean);
  rows.sort(([one], [other]) => one - other);
  return el("section", {}, title, el("ol", {}, ...rows.map((each) => row(...each))));
}

function actionInWords({ type, zone, line, direction, duration }) {
  const time = (word) => (duration === undefined ? "" : ` ${word} ${span(duration)}`);
  if (type === "enter") return `Entered ${zone}`;
  if (type === "leave") return `Left ${zone}${time("after")}`;
  if (type === "still") return `Stayed put${time("for")}`;
  const points = new Map(Object.entries(episode.layout?.lines ?? {})).get(line);
  return `Crossed ${line} ${points ? arrowOf(points, direction) : `(${direction})`}`;
}
