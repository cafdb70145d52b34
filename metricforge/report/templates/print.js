// Paper cannot scroll, unfold or choose a model. This lays everything out, and returns its undoing.
function layOutForPrint(sheets) {
  const [ROWS_OF_A_VIEW, FEWEST_ROWS] = [300, 100];
  const undoing = [];
  function set(owner, property, value) {
    const was = owner[property];
    undoing.push(() => (owner[property] = was));
    owner[property] = value;
  }
  const all = (selector) => document.querySelectorAll(selector);

  set(document.getElementById("for-screen"), "media", "not all");
  set(document.getElementById("for-print"), "media", "all");
  for (const part of all("[data-model]")) set(part, "hidden", false);
  for (const details of all("details")) set(details, "open", details.matches(".folded"));
  for (const sheet of sheets) {
    const models = sheet.element.parentElement.querySelectorAll(".sheet").length;
    sheet.showForPrint(Math.max(FEWEST_ROWS, Math.floor(ROWS_OF_A_VIEW / models)));
    undoing.push(sheet.showPage);
  }
  drawPlots();
  for (const plot of all(".plot")) {
    set(plot.style, "zoom", Math.min(1, plot.parentElement.clientWidth / plot.offsetWidth));
  }
  // All are measured before any is changed, since each change costs a layout of the whole page.
  const cuts = [...all(".scroll > table")].map((table) => [table, piecesOf(table)]);
  for (const [table, pieces] of cuts) {
    const whose = table.closest("[data-model]")?.querySelector(".whose");
    if (whose) {
      for (const piece of pieces) headWith(piece, whose.cloneNode(true));
      set(whose, "hidden", true);
    }
    set(table, "hidden", true);
    table.after(...pieces);
    undoing.push(() => pieces.forEach((piece) => piece.remove()));
  }
  return () => undoing.reverse().forEach((undo) => undo());
}

// Copies of a table that each fit the page. Each has the rows' names, and some of the columns.
function piecesOf(table) {
  const SHORT = 30; // rows that are kept on one page
  const SMALLEST = 0.78; // a table that fits at this scale is shrunk, and not split
  const room = table.parentElement.clientWidth + 1;
  const cells = [...table.rows[table.rows.length - 1].cells];
  const labels = Math.max(1, cells.filter((cell) => cell.matches("th")).length);
  const widthOf = (some) => some.reduce((sum, cell) => sum + cell.getBoundingClientRect().width, 0);
  const free = (table.offsetWidth * SMALLEST <= room ? Infinity : room) - widthOf(cells.slice(0, labels));
  const runs = [[]];
  for (const cell of cells.slice(labels)) {
    if (runs.at(-1).length && widthOf([...runs.at(-1), cell]) > free) runs.push([]);
    runs.at(-1).push(cell);
  }
  return runs.map((run) => {
    const kept = new Set(run.map((cell) => cell.cellIndex));
    const piece = table.cloneNode(true);
    for (const row of piece.rows) {
      [...row.cells].forEach((cell, column) => column < labels || kept.has(column) || cell.remove());
    }
    // Chromium leaves a button blank where it repeats a table's head.
    for (const button of piece.querySelectorAll("button")) button.replaceWith(...button.childNodes);
    if (runs.length > 1) piece.style.width = "auto";
    piece.style.zoom = Math.min(1, room / widthOf([...cells.slice(0, labels), ...run]));
    piece.classList.toggle("short", piece.rows.length <= SHORT);
    return piece;
  });
}

// A table's head is repeated on each of its pages, so every page says whose numbers it holds.
function headWith(table, content) {
  const colSpan = table.rows[0].cells.length;
  Object.assign(table.tHead.insertRow(0).insertCell(), { colSpan }).append(content);
}
