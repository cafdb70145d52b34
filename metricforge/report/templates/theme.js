// Charts are made for white paper. On a dark page each colour keeps its hue, and light and dark swap.
const palette = document.createElement("canvas").getContext("2d");

// Red, green, blue and opacity; null for a text that is no colour.
function channelsOf(colour) {
  if (!CSS.supports("color", colour)) return null;
  palette.fillStyle = colour; // which spells it as #rrggbb or as rgba()
  const spelt = palette.fillStyle;
  if (!spelt.startsWith("#")) return spelt.match(/[\d.]+/g).map(Number);
  return [...spelt.match(/\w\w/g).map((pair) => parseInt(pair, 16)), 1];
}

// A function from a chart's colour to the page's.
function pageColours() {
  const style = getComputedStyle(document.documentElement);
  if (style.colorScheme !== "dark") return (colour) => colour;
  const paper = channelsOf(style.getPropertyValue("--paper"));
  return (colour) => {
    const channels = channelsOf(colour);
    if (!channels) return colour;
    const [red, green, blue, opacity] = channels;
    const shift = 255 - Math.max(red, green, blue) - Math.min(red, green, blue);
    const turned = [red, green, blue].map((value, place) =>
      Math.round(paper[place] + ((value + shift) * (255 - paper[place])) / 255),
    );
    return `rgba(${turned}, ${opacity})`;
  };
}

function recoloured(part, recolour, key = "") {
  if (typeof part === "string") return key.includes("color") ? recolour(part) : part;
  if (Array.isArray(part)) return part.map((each) => recoloured(each, recolour, key));
  if (part === null || typeof part !== "object") return part;
  const entries = Object.entries(part);
  return Object.fromEntries(entries.map(([name, each]) => [name, recoloured(each, recolour, name)]));
}
