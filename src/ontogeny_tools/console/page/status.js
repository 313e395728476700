// The status line, which gives the robot's state, and the advice on what to do next.
import { getElement, setText } from "./dom.js";
import { observeState } from "./store.js";

const STANDING_REASON_PATTERN = /^(Untrained|Blocked|Lost): (.*)/;

const removeGatePrefix = (reason) =>
  reason.replace(/^(?:Disarmed|Holding still): (.)/, (_, initial) => initial.toUpperCase());

/** Return the status line as [CSS class, title, detail]. */
function describeStatus({ connection, gate, dn }) {
  if (connection === "connecting") return ["", "Connecting", ""];
  if (connection === "closed") return ["danger", "Disconnected", "Trying again…"];
  if (connection === "stalled") {
    return ["warning", "Link stalled", "This page's driving has stopped."];
  }
  if (!gate) return ["warning", "No gate", "gate_node is not running."];
  const reason = removeGatePrefix(gate.reason);
  if (gate.source === "teleop") {
    return ["info", "Teleop", gate.armed ? reason : "The network is disarmed."];
  }
  if (!gate.armed) {
    return dn?.state === "arrived" ? ["success", "Arrived", dn.reason] : ["", "Disarmed", reason];
  }
  if (gate.source === "nobody") {
    return ["warning", dn?.state === "blocked" ? "Blocked" : "Holding still", reason];
  }
  if (gate.source === "shared") return ["success", "Steering", reason];
  const standing = STANDING_REASON_PATTERN.exec(reason);
  if (standing) return ["warning", ...standing.slice(1)];
  return dn?.state === "driving" ? ["success", "Driving", dn.reason] : ["info", "Armed", reason];
}

/** Return the advice for a robot that stands by itself, or undefined. */
function getStandingAdvice(dn) {
  const adviceByState = {
    untrained: "Press STOP, then Record, and drive a route with the stick.",
    blocked: dn.needs_help
      ? "It is still waiting. Clear the way, or steer it past with the stick."
      : "It goes on by itself when the way is clear.",
    lost: dn.selected_route
      ? "Drive it onto the route with the stick, and let go."
      : "Drive it on with the stick, which teaches this scene, and let go.",
    arrived: "Carry it back or drive it back to go again, or choose another route.",
  };
  return adviceByState[dn.state];
}

/** Return what to do next as [CSS class, text]. */
function describeNextStep({ connection, gate, dn, stickRejection }) {
  if (connection !== "open") return ["", "Waiting for the console."];
  if (stickRejection) return ["danger", stickRejection];
  if (!dn) return ["warning", "DN does not answer. Start dn_node."];
  if (dn.fault) return ["warning", dn.fault];
  if (!gate) return ["warning", "Start gate_node. Until then, the stick teaches nothing."];
  const advice = getStandingAdvice(dn);
  if (advice) return [dn.state === "arrived" ? "success" : "warning", advice];
  if (dn.notice) return ["warning", dn.notice];
  if (dn.learning_inhibitor && (dn.recording_route || !gate.armed)) {
    return ["warning", dn.learning_inhibitor];
  }
  if (dn.recording_route) return ["", "Drive to the destination, then press Finish."];
  if (gate.armed && gate.steering_only) return ["", "Push the stick forward to set the speed."];
  if (gate.armed) return ["", "The stick overrides it at any time, and STOP disarms."];
  if (dn.selected_route) return ["", "Put the robot on the route, and press Arm and go."];
  if (dn.frames_learned) return ["", "Choose a route, record one, or drive to teach it."];
  return ["", "Nothing is taught yet. Press Record, or drive with the stick or the arrow keys."];
}

observeState(["connection", "gate", "dn", "stickRejection"], (state) => {
  const [statusClass, title, detail] = describeStatus(state);
  getElement("status").className = statusClass;
  setText("status-title", title);
  setText("status-detail", detail);
  const [adviceClass, advice] = describeNextStep(state);
  getElement("advice").className = `banner ${adviceClass}`;
  setText("advice", advice);
});
