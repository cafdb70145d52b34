// A long table that sorts, filters and pages. Cells are only ever set as text.
function startSheet(sheet) {
  const PAGE = 20;
  const { rows, ranks, best } = JSON.parse(sheet.querySelector("script").textContent);
  const marked = new Set(best.map(String));
  const headers = [...sheet.querySelectorAll("thead th")];
  const search = sheet.querySelector("input");
  const [back, forward] = sheet.querySelectorAll(".pager button");
  const order = rows.map((_, place) => place);
  let page = 0;

  function cellAt(place, column) {
    const cell = document.createElement(column ? "td" : "th");
    const text = rows[place][column];
    const [value, interval] = text.split(/ (?=\[)/);
    if (!column) cell.append(nameOf(text));
    else cell.append(spanOf(marked.has(`${place},${column}`) ? "value best" : "value", value));
    if (column && interval) cell.append(spanOf("interval", interval));
    return cell;
  }

  // Fills the table with some of the rows that the search finds, and counts all that it finds.
  function fill(first, count) {
    const wanted = search.value.trim().toLowerCase();
    const found = order.filter((place) => rows[place][0].toLowerCase().includes(wanted));
    const lines = found.slice(first, first + count).map((place) => {
      const line = document.createElement("tr");
      line.append(...headers.map((_, column) => cellAt(place, column)));
      return line;
    });
    sheet.querySelector("tbody").replaceChildren(...lines);
    return found.length;
  }

  function turnTo(number) {
    page = number;
    const first = page * PAGE;
    const found = fill(first, PAGE);
    sheet.querySelector("output").value = found
      ? `${first + 1}–${Math.min(first + PAGE, found)} of ${found.toLocaleString("en")}`
      : "none";
    back.disabled = page === 0;
    forward.disabled = first + PAGE >= found;
  }

  function showForPrint(most) {
    const shown = Math.min(fill(0, most), most);
    const notice = sheet.querySelector(".unprinted");
    const which = search.value.trim() ? ` that match “${search.value.trim()}”` : "";
    notice.hidden = shown === rows.length;
    notice.textContent =
      `Printed: the first ${shown} rows${which}, of ${rows.length.toLocaleString("en")}. ` +
      "The HTML file has the rest. Sort or search there to choose what is printed.";
  }

  function sortBy(header, column) {
    // Numbers start from the highest, and names from the first. Undefined values go last.
    const was = header.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : column > 0;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const [rank, sign] = [ranks[column], descending ? -1 : 1];
    order.sort((a, b) => (rank[a] < 0) - (rank[b] < 0) || sign * (rank[a] - rank[b]) || a - b);
  }

  headers.forEach((header, column) =>
    header.addEventListener("click", () => {
      sortBy(header, column);
      turnTo(0);
    }),
  );
  search.addEventListener("input", () => turnTo(0));
  back.addEventListener("click", () => turnTo(page - 1));
  forward.addEventListener("click", () => turnTo(page + 1));
  sheet.querySelector(".controls").hidden = rows.length <= PAGE;
  turnTo(0);
  return { element: sheet, showForPrint, showPage: () => turnTo(page) };
}
