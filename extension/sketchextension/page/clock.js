// Times and their ages, by the collector's clock.

import {el} from "./dom.js";
import {duration} from "./format.js";

const day = 86_400;
let skew = 0;

export const setClock = now => { skew = Date.parse(now) - Date.now(); };

export const collectorTime = () => new Date(Date.now() + skew).toISOString();

export const secondsSince = time => Math.max(0, Math.floor((Date.now() + skew - Date.parse(time)) / 1000));

function age(time) {
  const seconds = secondsSince(time), unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : 3600;
  return `${duration(seconds - seconds % unit)} ago`;
}

function moment(time) {
  const date = new Date(time);
  return `${secondsSince(time) < day ? date.toLocaleTimeString() : date.toLocaleString()}, ${age(time)}`;
}

export const ago = time => el("time", {datetime: time, class: "age"}, age(time));
export const at = time => el("time", {datetime: time}, moment(time));

// Ages go on growing while the page is paused or the collector is away.
setInterval(() => {
  for (const time of document.querySelectorAll("time")) time.textContent = (time.className ? age : moment)(time.dateTime);
}, 1000);
