const menu = document.querySelector(".menu select");
let undoPrint = null;

function redraw() {
  if (!undoPrint) drawPlots();
}

// The browser is told not to restore the menu. The history keeps the choice, so Back brings back
// the menu and the tables together.
function showChosenModel() {
  for (const part of document.querySelectorAll("[data-model]")) {
    part.hidden = part.dataset.model !== menu.value;
  }
  redraw();
}

function rememberModel() {
  history.replaceState({ model: menu.value }, "");
}

function startMenu() {
  const remembered = history.state?.model;
  if ([...menu.options].some((option) => option.value === remembered)) menu.value = remembered;
  menu.parentElement.hidden = false;
  showChosenModel();
}

for (const name of document.querySelectorAll(".name, .dataframe th, .dataframe td")) {
  name.replaceChildren(nameOf(name.textContent));
}
for (const words of document.querySelectorAll(".words")) {
  words.replaceChildren(...sentenceOf(words.textContent));
}
const sheets = [...document.querySelectorAll(".sheet")].map(startSheet);

if (document.querySelector("[data-model]")) {
  startMenu();
  addEventListener("pageshow", startMenu);
  addEventListener("hashchange", rememberModel);
  menu.addEventListener("change", () => {
    showChosenModel();
    rememberModel();
  });
}

addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("beforeprint", () => (undoPrint ??= layOutForPrint(sheets)));
addEventListener("afterprint", () => {
  undoPrint?.();
  undoPrint = null;
  redraw();
});

unpackPlotly()
  .catch(() => {
    const notice = "This browser cannot draw the charts. Open the file in a newer one.";
    for (const plot of document.querySelectorAll(".plot")) plot.replaceChildren(notice);
  })
  .then(redraw)
  .finally(() => document.querySelector("main").removeAttribute("aria-busy"));
