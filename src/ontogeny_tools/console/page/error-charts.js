// DN's error charts. A row of `state.errors` is the teaching time in s, then one value per series.
import { createHtml, createSvg, getElement } from "./dom.js";
import { formatPercent } from "./format.js";
import { observeState } from "./store.js";

const SERIES = [
  { name: "Disparity", minRange: 1, formatValue: (pixels) => `${+pixels.toFixed(2)} px` },
  { name: "Heading", minRange: 0.1, formatValue: formatPercent },
  { name: "Stop or go", minRange: 0.1, formatValue: formatPercent },
];

const formatDuration = (seconds) =>
  seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;

/** Round `value` up to 1, 2 or 5 times a power of ten. */
function computeAxisLimit(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

function createChart({ name, minRange, formatValue }, points, durationS) {
  const axisLimit = computeAxisLimit(Math.max(minRange, ...points.map(([, error]) => error)));
  const xCoordinates = points.map(([time]) => (100 * time) / durationS);
  const polyline = points
    .map(([, error], index) => `${xCoordinates[index]},${100 - (100 * error) / axisLimit}`)
    .join(" ");
  const [firstValue, lastValue] = [points[0][1], points.at(-1)[1]].map(formatValue);
  return createHtml(
    "figure",
    {},
    createHtml(
      "figcaption",
      { class: "metric" },
      createHtml("span", {}, name),
      createHtml("b", {}, lastValue),
    ),
    createHtml("small", {}, formatValue(axisLimit)),
    createSvg(
      "svg",
      {
        viewBox: "0 0 100 100",
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": `From ${firstValue} to ${lastValue}`,
      },
      createSvg("polygon", {
        points: `${xCoordinates[0]},100 ${polyline} ${xCoordinates.at(-1)},100`,
      }),
      createSvg("polyline", { points: polyline }),
    ),
  );
}

observeState(["errors"], ({ errors }) => {
  const rows = errors?.length > 1 ? errors : [];
  const durationS = rows.at(-1)?.[0];
  const charts = SERIES.flatMap((series, index) => {
    const points = rows
      .map((row) => [row[0], row[index + 1]])
      .filter(([, error]) => error !== null);
    return points.length ? [createChart(series, points, durationS)] : [];
  });
  const timeAxis = createHtml(
    "p",
    { class: "metric hint" },
    createHtml("span", {}, "0"),
    createHtml("span", {}, `${formatDuration(durationS)} of teaching`),
  );
  getElement("error-charts").replaceChildren(...charts, timeAxis);
  getElement("error-charts").hidden = !charts.length;
  getElement("no-errors").hidden = charts.length > 0;
});
