// Tab navigation, the offline banner and the page title.
import { getElement, setText, setTextOrHide } from "./dom.js";
import { observeState, updateState } from "./store.js";

const OFFLINE_MESSAGE =
  "No connection. Whatever this page was driving or had armed stops by itself.";

const tabButtons = [...document.querySelectorAll("[data-tab]")];

function selectTab(tab) {
  history.replaceState(null, "", `#${tab}`);
  document.querySelector("main").scrollTop = 0;
  updateState({ tab });
}

for (const button of tabButtons) button.onclick = () => selectTab(button.dataset.tab);
if (location.hash === "#concepts") selectTab("concepts");

observeState(["tab"], ({ tab }) => {
  for (const button of tabButtons) {
    button.setAttribute("aria-current", button.dataset.tab === tab);
    getElement(button.dataset.tab).hidden = button.dataset.tab !== tab;
  }
});

observeState(["connection", "connectionRejection"], ({ connection, connectionRejection }) => {
  getElement("controls").disabled = connection === "closed" || connection === "connecting";
  setTextOrHide("offline", connection === "closed" ? (connectionRejection ?? OFFLINE_MESSAGE) : "");
});

observeState(["namespace"], ({ namespace }) => {
  setText("namespace", namespace ?? "");
  document.title = namespace ? `${namespace} · Ontogeny` : "Ontogeny";
});
