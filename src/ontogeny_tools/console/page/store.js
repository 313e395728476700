// The observable page state. Unknown values are null or undefined.

export const state = { connection: "connecting", tab: "drive", stick: null };

const observers = [];

/** Call `render(state)` immediately, and whenever the value of one of `keys` changes. */
export function observeState(keys, render) {
  observers.push({ keys, render });
  render(state);
}

/** Merge `changes` into the state, and notify the observers of the changed keys. */
export function updateState(changes) {
  const changedKeys = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, render } of observers) {
    if (keys.some((key) => changedKeys.includes(key))) render(state);
  }
}
