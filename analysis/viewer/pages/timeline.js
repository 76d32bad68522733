// The spectrogram with its axes and playhead, and the stretch of time that is in view.

import { clock, element, url } from "./page.js";

const SHORTEST_SAMPLES = 400;
const SETTLING_MILLISECONDS = 120;
const DRAG_PIXELS = 4;

export class Timeline {
  // `moved` is told of each change at once, and `settled` when the changes have stopped.
  constructor(place, { duration, sample_rate: rate }, { moved, settled, sought }) {
    Object.assign(this, { place, duration, rate, moved, settled, from: 0, to: duration });
    this.image = element("img", { alt: "Spectrogram", draggable: false, hidden: true });
    this.playhead = element("div", { className: "playhead" });
    this.shade = element("div", { className: "shade", hidden: true });
    this.ruler = element("div", { className: "ruler" });
    const missing = "This scene has no audio here. Name its folder with --audio.";
    const parts = [rate ? this.image : missing, this.shade, this.playhead];
    this.picture = element("div", { className: `spectrogram${rate ? "" : " silent"}` }, parts);
    this.slider = element("input", { type: "range", min: 0, step: "any", ariaLabel: "Scroll" });
    this.slider.oninput = () => this.show(+this.slider.value, +this.slider.value + this.seconds);
    const axis = element("div", { className: "name axis" }, frequencyTicks(rate));
    const track = element("div", { className: "track" }, this.picture, this.ruler, this.slider);
    this.node = element("div", { className: "lane timeline" }, axis, track);
    this.listen(sought);
  }

  get seconds() {
    return this.to - this.from;
  }

  get width() {
    return this.picture.clientWidth || 1;
  }

  show(from, to) {
    const shortest = SHORTEST_SAMPLES / (this.rate || 8000);
    const seconds = Math.min(this.duration, Math.max(shortest, to - from));
    this.from = Math.min(Math.max(0, from), this.duration - seconds);
    this.to = this.from + seconds;
    Object.assign(this.slider, { max: this.duration - seconds, value: this.from });
    this.slider.disabled = seconds >= this.duration;
    this.ruler.replaceChildren(...this.timeTicks());
    // Until the new picture comes, the old one is stretched.
    if (this.drawn) this.lay(this.image, this.drawn);
    clearTimeout(this.timer);
    // The first picture is asked for at once, so that it is computed while the events are laid out.
    if (this.wanted) this.timer = setTimeout(() => this.settle(), SETTLING_MILLISECONDS);
    else this.settle();
    this.moved();
  }

  zoom(factor, centre = (this.from + this.to) / 2) {
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  scroll(share) {
    this.show(this.from + share * this.seconds, this.to + share * this.seconds);
  }

  setPlayhead(time) {
    this.playhead.style.left = this.percent(time);
  }

  highlight(span) {
    this.shade.hidden = !span;
    if (span) this.lay(this.shade, span);
  }

  async settle() {
    if (!this.node.isConnected) return;
    this.settled();
    if (!this.rate) return;
    const stretch = (this.wanted = [this.from, this.to]);
    const width = Math.round(this.width * Math.min(devicePixelRatio, 2));
    const src = url("spectrogram", { ...this.place, start: this.from, end: this.to, width });
    const image = element("img", { src, alt: this.image.alt, draggable: false });
    await image.decode().catch(() => Promise.reject(new Error("The audio could not be drawn.")));
    if (this.wanted !== stretch) return;
    this.image.replaceWith(image);
    Object.assign(this, { image, drawn: stretch });
    this.lay(image, stretch);
  }

  lay(node, [start, end]) {
    node.style.left = this.percent(start);
    node.style.width = this.percent(this.from + end - start);
  }

  percent(time) {
    return `${(100 * (time - this.from)) / this.seconds}%`;
  }

  timeAt({ clientX }) {
    const share = (clientX - this.picture.getBoundingClientRect().left) / this.width;
    return this.from + share * this.seconds;
  }

  listen(sought) {
    const wheel = (event) => {
      event.preventDefault();
      const sideways = event.shiftKey ? event.deltaY || event.deltaX : event.deltaX;
      if (Math.abs(sideways) >= Math.abs(event.deltaY)) this.scroll(sideways / this.width);
      else this.zoom(Math.exp(event.deltaY / 400), this.timeAt(event));
    };
    this.picture.addEventListener("wheel", wheel, { passive: false });
    this.picture.onpointerdown = (down) => {
      let last = down.clientX;
      let isDragging = false;
      this.picture.setPointerCapture(down.pointerId);
      this.picture.onpointermove = ({ clientX }) => {
        isDragging ||= Math.abs(clientX - down.clientX) > DRAG_PIXELS;
        if (!isDragging) return;
        this.scroll((last - clientX) / this.width);
        last = clientX;
      };
      this.picture.onpointerup = this.picture.onpointercancel = (up) => {
        this.picture.onpointermove = null;
        if (!isDragging && up.type === "pointerup") sought(this.timeAt(up));
      };
    };
  }

  timeTicks() {
    const least = (this.seconds * 75) / this.width;
    const small = [0.001, 0.01, 0.1, 1].flatMap((unit) => [unit, 2 * unit, 5 * unit]);
    const steps = [...small, 10, 30, 60, 120, 300, 600, 1800, 3600];
    const step = steps.find((each) => each >= least) ?? 3600 * Math.ceil(least / 3600);
    const decimals = Math.max(0, -Math.floor(Math.log10(step)));
    const ticks = [];
    for (let index = Math.ceil(this.from / step); index * step < this.to - least / 2; index++) {
      const style = { left: this.percent(index * step) };
      ticks.push(element("span", { style }, clock(index * step, decimals)));
    }
    return ticks;
  }
}

// The picture's rows are even in the root of frequency.
function frequencyTicks(rate) {
  const ticks = [];
  let last = -1;
  for (const hertz of [10, 100, 1e3, 1e4, 1e5].flatMap((unit) => [unit, 2 * unit, 5 * unit])) {
    const height = rate ? Math.sqrt((2 * hertz) / rate) : 0;
    if (height < 0.08 || height > 0.96 || height - last < 0.13) continue;
    last = height;
    const text = hertz < 1000 ? `${hertz} Hz` : `${hertz / 1000} kHz`;
    ticks.push(element("span", { style: { bottom: `${100 * height}%` } }, text));
  }
  return ticks;
}
