async function unpackPlotly() {
  const packed = document.getElementById("plotly");
  if (!packed) return;
  const letters = atob(packed.textContent);
  const bytes = new Uint8Array(letters.length).map((_, place) => letters.charCodeAt(place));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const textContent = await new Response(stream).text();
  packed.replaceWith(Object.assign(document.createElement("script"), { textContent }));
}

// Plotly cannot measure a hidden chart, so each is drawn when it is shown, and again when its
// width or the theme has changed.
function drawPlots() {
  const recolour = pageColours();
  for (const swatch of document.querySelectorAll(".swatch")) {
    swatch.style.background = recolour(swatch.dataset.colour);
  }
  if (!window.Plotly) return;
  for (const plot of document.querySelectorAll("figure:not([hidden]) .plot")) {
    const look = `${plot.clientWidth} ${recolour("white")}`;
    if (plot.dataset.look === look) continue;
    plot.dataset.look = look;
    drawPlot(plot, recolour);
  }
}

function drawPlot(plot, recolour) {
  const [LETTER, AXIS, ONE_LINE] = [7.2, 110, 30]; // pixels
  const spec = JSON.parse(plot.closest("figure").querySelector("script").textContent);
  const own = spec.layout;
  const usual = own.template?.layout;
  own.paper_bgcolor ??= usual?.paper_bgcolor ?? "white";
  own.plot_bgcolor ??= usual?.plot_bgcolor ?? "white";
  own.font = { color: usual?.font?.color ?? "#444", ...own.font };
  const { data, layout } = recoloured(spec, recolour);
  layout.width = plot.clientWidth;

  const isFlat = layout.legend?.orientation === "h";
  const letters = ((layout.width - AXIS) / LETTER) * (isFlat ? 1 : 0.5);
  for (const trace of data) if (trace.name) trace.name = inLines(trace.name, letters);
  if (isFlat) layout.legend.maxheight = 10_000; // it must not scroll
  const config = { displayModeBar: false };
  Plotly.newPlot(plot, data, layout, config);

  // A legend of many lines gets room of its own, and leaves the chart its height.
  const legend = isFlat && plot.querySelector(".legend .bg")?.getAttribute("height");
  if (legend > ONE_LINE) Plotly.relayout(plot, { height: layout.height + (legend - ONE_LINE) });
}
