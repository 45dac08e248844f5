// The emulated box: its display and keys, and its sound through the browser.

import { $, $$, address, post, setText } from "./common.js";
import { attempt, complain, onClick } from "./shell.js";

const RATE_HZ = 48000;
const LEAD_S = 0.15; // absorbs the unevenness of delivery
const LIMIT = 0.1; // of the computer's full scale, whatever the box plays
const KEYS = { Backspace: 11, "+": 10, b: 12 };
let plugged = true;
let speakers = null;
let presses = Promise.resolve();

export function show({ virtual }) {
  $("#virtual").hidden = $("#try").hidden = !virtual;
  if (!virtual) return;
  setText("#display", virtual.display.map((text) => text.padEnd(16)).join("\n"));
  $("#wearer").value = virtual.wearer;
  $("#fast").checked = virtual.fast;
  plugged = virtual.plugged;
  setText("#cable", plugged ? "Pull the cable" : "Plug it in");
}

// In turn, so that quick keys arrive in order.
function press(key) {
  presses = presses.then(() => post("/api/virtual/key", { key })).catch(complain);
}

function openSpeakers() {
  const context = new AudioContext({ sampleRate: RATE_HZ });
  const curve = Float32Array.from({ length: 8193 }, (_, n) => LIMIT * Math.tanh((n / 4096 - 1) / LIMIT));
  const volume = new GainNode(context, { gain: 10 ** ($("#volume").value / 20) });
  volume.connect(new WaveShaperNode(context, { curve })).connect(context.destination);
  return { context, volume };
}

async function listen(mine) {
  const { context, volume } = mine;
  for (let after = -1, nextS = 0, nextUs = 0; speakers === mine; ) {
    const response = await fetch(address("/api/virtual/sound", { after }));
    const samples = new Float32Array(await response.arrayBuffer());
    after = response.headers.get("Last-Us");
    if (!samples.length || speakers !== mine) continue;
    const buffer = new AudioBuffer({ numberOfChannels: 2, length: samples.length / 2, sampleRate: RATE_HZ });
    for (const ear of [0, 1]) buffer.copyToChannel(samples.filter((_, n) => n % 2 === ear), ear);
    const firstUs = Number(response.headers.get("First-Us"));
    if (firstUs - nextUs > 1000 || nextS < context.currentTime) nextS = Math.max(nextS, context.currentTime + LEAD_S);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(volume);
    source.start(nextS);
    nextS += buffer.duration;
    nextUs = firstUs + 1e6 * buffer.duration;
  }
}

$("#sound").addEventListener("change", () => {
  speakers?.context.close();
  speakers = $("#sound").checked ? openSpeakers() : null;
  if (speakers) listen(speakers).catch(complain);
});
$("#volume").addEventListener("input", () => {
  speakers?.volume.gain.setTargetAtTime(10 ** ($("#volume").value / 20), speakers.context.currentTime, 0.05);
});

for (const key of $$("#keypad button")) key.onclick = () => press(Number(key.value));
$("#box-face").addEventListener("keydown", (event) => {
  const isEnter = event.key === "Enter" && event.target === $("#box-face");
  const key = isEnter ? 10 : /^\d$/.test(event.key) ? Number(event.key) : KEYS[event.key];
  if (key !== undefined && !event.repeat && !event.ctrlKey && !event.metaKey) press(key);
});
$("#wearer").addEventListener("change", () => attempt(() => post("/api/virtual", { wearer: $("#wearer").value })));
$("#fast").addEventListener("change", () => attempt(() => post("/api/virtual", { fast: $("#fast").checked })));
onClick("#cable", () => post("/api/virtual", { plugged: !plugged }));
