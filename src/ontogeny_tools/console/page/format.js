// Number formatting.

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
