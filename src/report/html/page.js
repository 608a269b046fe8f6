// Steps through traces and rounds. Names reach the page only as text.
"use strict";

/** @typedef {Map<string, string>} State */

const INDEX_CHARACTERS = 12;
const FOOT_MARGINS = 16;

/** @type {(root: ParentNode, selector: string) => HTMLElement[]} */
const all = (root, selector) => Array.from(root.querySelectorAll(selector));

/** @type {(root: ParentNode, selector: string, text: string) => void} */
const write = (root, selector, text) => all(root, selector).forEach((element) => (element.textContent = text));

/** @type {(figure: HTMLElement, views: string[], before: State, now: State) => void} */
function lightMachine(figure, views, before, now) {
  for (const part of all(figure, ".part")) {
    const here = views.filter((view) => now.get(view) === part.dataset.name);
    const indices = here.map((view) => view.slice(view.lastIndexOf("["))).join("");
    part.classList.toggle("lit", here.length > 0);
    part.classList.toggle("entered", here.some((view) => before.get(view) !== now.get(view)));
    write(part, ".foot", indices.length > INDEX_CHARACTERS ? `${here.length} of ${views.length}` : indices);
  }
  const moved = views.filter((view) => before.get(view) !== now.get(view));
  for (const arrow of all(figure, ".arrow")) {
    const { from, to } = arrow.dataset;
    arrow.classList.toggle("lit", moved.some((view) => before.get(view) === from && now.get(view) === to));
  }
}

/** @type {(figure: HTMLElement, before: State, now: State) => void} */
function lightTopology(figure, before, now) {
  for (const part of all(figure, ".part")) {
    const name = part.dataset.name ?? "";
    /** @type {string[]} */
    const goals = JSON.parse(part.dataset.up ?? "[]");
    part.classList.toggle("up", goals.includes(now.get(name) ?? ""));
    part.classList.toggle("moved", before.get(name) !== now.get(name));
    write(part, ".foot", now.get(name) ?? "");
  }
}

/** Squeezes each footer that is wider than its box, which only the reader's fonts can tell.
 * @type {(stepper: HTMLElement) => void} */
function fitFeet(stepper) {
  const feet = /** @type {SVGTextElement[]} */ (Array.from(stepper.querySelectorAll(".foot")));
  feet.forEach((foot) => foot.removeAttribute("textLength"));
  /** @type {(foot: SVGTextElement) => number} */
  const room = (foot) => Number(foot.parentElement?.querySelector("rect")?.getAttribute("width")) - FOOT_MARGINS;
  for (const foot of feet.filter((own) => own.getComputedTextLength() > room(own))) {
    foot.setAttribute("textLength", `${room(foot)}`);
    foot.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }
}

/** Scrolls a large drawing, but not the page, to the box that matters most, unless that is in sight.
 * @type {(figure: HTMLElement) => void} */
function reveal(figure) {
  const frame = figure.querySelector(".scroll");
  const part = [".moved", ".entered", ".faulty", ".part.lit"].map((kind) => figure.querySelector(kind)).find(Boolean);
  if (!frame || !part) return;
  const outer = frame.getBoundingClientRect();
  const inner = part.getBoundingClientRect();
  if (inner.left < outer.left || inner.right > outer.right) {
    frame.scrollBy(inner.left - outer.left - (outer.width - inner.width) / 2, 0);
  }
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    frame.scrollBy(0, inner.top - outer.top - (outer.height - inner.height) / 2);
  }
}

/** @type {(steps: HTMLElement[]) => State} */
const stateAfter = (steps) => new Map(steps.flatMap((step) => JSON.parse(step.dataset.changes ?? "[]")));

/** @type {(stepper: HTMLElement, steps: HTMLElement[], position: number) => void} */
function showStep(stepper, steps, position) {
  const before = stateAfter(steps.slice(0, Math.max(position, 1)));
  const now = stateAfter(steps.slice(0, position + 1));
  const step = steps[position];
  steps.forEach((other) => (other.ariaCurrent = other === step ? "step" : null));
  step.parentElement?.scrollTo(0, step.offsetTop - step.parentElement.clientHeight / 2);
  all(stepper, ".sources .source").forEach((own, at) => own.classList.toggle("current", `${at}` === step.dataset.source));
  all(stepper, ".picture").forEach((picture, at) => (picture.hidden = at !== position));
  for (const value of all(stepper, ".values div")) {
    const [old, own] = [before, now].map((state) => state.get(value.dataset.name ?? "") ?? "");
    value.classList.toggle("changed", old !== own);
    write(value, "del", old === own ? "" : old);
    write(value, "span", own);
  }
  for (const figure of all(stepper, "figure")) {
    if (figure.dataset.views) lightMachine(figure, JSON.parse(figure.dataset.views), before, now);
    else lightTopology(figure, before, now);
  }
  fitFeet(stepper);
  all(stepper, "figure").forEach(reveal);
}

/** @type {(stepper: HTMLElement) => (event: KeyboardEvent) => void} */
function start(stepper) {
  const [steps, rounds] = [all(stepper, ".steps li"), all(stepper, ".round")];
  const slider = /** @type {HTMLInputElement} */ (stepper.querySelector("input"));
  const { unit, loop } = stepper.dataset;
  const last = Number(slider.max);
  let position = 0;

  /** @type {(wanted: number) => void} */
  const show = (wanted) => {
    position = wanted > last && loop ? Number(loop) + 1 : Math.max(0, Math.min(last, wanted));
    slider.value = `${position}`;
    const first = rounds.length > 0 ? 1 : 0;
    write(stepper, "output", position + first > 0 ? `${unit} ${position + first} of ${last + first}` : "start");
    rounds.forEach((round, at) => (round.hidden = at !== position));
    if (steps.length > 0) showStep(stepper, steps, position);
  };
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  steps.forEach((step, at) => step.addEventListener("click", () => show(at)));
  all(stepper, "button").forEach((own) => own.addEventListener("click", () => show(position + Number(own.dataset.go))));
  show(0);
  return (event) => {
    const wanted = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: last }[event.key];
    if (wanted === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(wanted);
  };
}

const steppers = new Map(all(document, ".stepper").map((stepper) => [stepper, start(stepper)]));
all(document, "figure").forEach(reveal);

// Keys go to a stepper in sight: the one with the focus, or else the first. A wide drawing keeps them, to scroll.
document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches(".scroll") && target.scrollWidth > target.clientWidth) return;
  const inSight = Array.from(steppers.keys()).filter((stepper) => {
    const { top, bottom } = stepper.getBoundingClientRect();
    return bottom > 0 && top < window.innerHeight;
  });
  const focused = inSight.find((stepper) => (stepper.closest(".evidence") ?? stepper).contains(target));
  if (focused || event.key.startsWith("Arrow")) steppers.get(focused ?? inSight[0])?.(event);
});
