// Each tab's live camera image. A placeholder covers a stale frame, so that it does not look live.
import { addMessageListener } from "./connection.js";
import { getElement } from "./dom.js";
import { updateState } from "./store.js";

const FRAME_TIMEOUT_MS = 1500;

const timersByTab = {};
let latestJpeg;

// Each binary JPEG message is followed by a JSON message that names its tab.
addMessageListener("jpeg", (blob) => (latestJpeg = blob));
addMessageListener("frame_tab", async (tab) => {
  const bitmap = await createImageBitmap(latestJpeg);
  const canvas = getElement(`${tab}-canvas`);
  const container = canvas.parentElement;
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    container.style.setProperty("--aspect", bitmap.width / bitmap.height);
  }
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  updateState({ renderedFrame: bitmap });
  container.classList.add("live");
  clearTimeout(timersByTab[tab]);
  timersByTab[tab] = setTimeout(() => container.classList.remove("live"), FRAME_TIMEOUT_MS);
});
