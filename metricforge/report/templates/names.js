// Long names are never cut, since they often differ only at the end. They wrap between their words.
const LONG_NAME = 24;

function wordsOf(name) {
  return name.match(/[^_/ -]+[_/ -]*|[_/ -]+/g) ?? [];
}

function withBreaks(name) {
  return wordsOf(name).flatMap((word) => [word, document.createElement("wbr")]);
}

function spanOf(className, ...content) {
  const span = Object.assign(document.createElement("span"), { className });
  span.append(...content);
  return span;
}

function nameOf(name) {
  return name.length > LONG_NAME ? spanOf("long", ...withBreaks(name)) : name;
}

// In a sentence, a date stays on one line, and so does a number with its unit.
function sentenceOf(text) {
  return text.split(/(\S*\d bp\S*|\s+)/).flatMap((word) => {
    if (word.length > LONG_NAME) return withBreaks(word);
    return /\d[- ]\w/.test(word) ? spanOf("whole", word) : word;
  });
}

// For Plotly, whose labels break only at a <br>.
function inLines(label, letters) {
  if (typeof label !== "string" || label.length <= letters || label.includes("<")) return label;
  const lines = [""];
  for (const word of wordsOf(label)) {
    if (lines.at(-1) && lines.at(-1).length + word.length > letters) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.join("<br>");
}
