// Each channel's index and color, assigned on first use and stable until the page is reloaded.

const COLOR_COUNT = 8;

const channelNames = [];

export function getChannelIndex(name) {
  if (!channelNames.includes(name)) channelNames.push(name);
  return channelNames.indexOf(name);
}

export const getChannelClass = (name) => `channel-color-${getChannelIndex(name) % COLOR_COUNT}`;
