// DN's neuron usage, and the weight images of its most active neurons.
import { createHtml, getElement, reconcileChildren, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { observeState } from "./store.js";

const GALLERY_KEYS = Array.from({ length: 16 }, (_, index) => `neuron_${index}`);

observeState(["dn"], ({ dn }) => {
  const [usedCount, capacity] = [dn?.neurons_used ?? 0, dn?.neurons_capacity ?? 0];
  Object.assign(getElement("neuron-meter"), { max: capacity || 1, value: usedCount });
  const usage = [usedCount, capacity].map((count) => count.toLocaleString("en")).join(" of ");
  setText("neuron-count", dn ? usage : "–");
  setText(
    "frame-count",
    dn ? `${formatCount(dn.frames_learned, "frame")} learned · ${dn.frame_rate} Hz` : "",
  );
});

function createGalleryItem({ column, index, age, label, image }) {
  const description = `Neuron ${index} (${column}), age ${age}`;
  return createHtml(
    "li",
    { title: description },
    createHtml("img", { src: image, alt: description }),
    label.replaceAll(", ", "\n"),
  );
}

observeState(GALLERY_KEYS, (state) => {
  const neurons = GALLERY_KEYS.flatMap((key) => (state[key] ? [{ key, ...state[key] }] : []));
  const getItemKey = ({ key, index, age }) => `${key} ${index} ${age}`;
  reconcileChildren(getElement("gallery"), neurons, getItemKey, createGalleryItem);
  getElement("no-gallery").hidden = neurons.length > 0;
});
