// A long table that sorts, filters and pages. Cells are only ever set as text.
function startSheet(sheet) {
  const PAGE = 20;
  const { rows, best } = JSON.parse(sheet.querySelector("script").textContent);
  const marked = new Set(best.map(String));
  const headers = [...sheet.querySelectorAll("thead th")];
  const search = sheet.querySelector("input");
  const [back, forward] = sheet.querySelectorAll(".pager button");
  const order = rows.map((_, place) => place);
  let page = 0;

  function cellAt(place, column) {
    const cell = document.createElement(column ? "td" : "th");
    const text = rows[place][column];
    const [value, interval] = column ? text.split(/ (?=\[)/) : [text];
    const className = marked.has(`${place},${column}`) ? "value best" : "value";
    cell.append(Object.assign(document.createElement("span"), { className, textContent: value }));
    if (interval) {
      const ends = { className: "interval", textContent: interval };
      cell.append(Object.assign(document.createElement("span"), ends));
    }
    return cell;
  }

  function show() {
    const wanted = search.value.toLowerCase();
    const found = order.filter((place) => rows[place][0].toLowerCase().includes(wanted));
    const first = page * PAGE;
    const lines = found.slice(first, first + PAGE).map((place) => {
      const line = document.createElement("tr");
      line.append(...headers.map((_, column) => cellAt(place, column)));
      return line;
    });
    sheet.querySelector("tbody").replaceChildren(...lines);
    sheet.querySelector("output").value = found.length
      ? `${first + 1}–${first + lines.length} of ${found.length.toLocaleString("en")}`
      : "none";
    back.disabled = page === 0;
    forward.disabled = first + PAGE >= found.length;
  }

  function sortBy(header, column) {
    // Numbers start from the highest. Names arrive in their natural order, so they sort by place.
    const was = header.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : column > 0;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keys = rows.map((row, place) =>
      column ? parseFloat(row[column].replaceAll(",", "")) : place,
    );
    const sign = descending ? -1 : 1;
    order.sort((a, b) => isNaN(keys[a]) - isNaN(keys[b]) || sign * (keys[a] - keys[b]) || a - b);
  }

  function turnTo(number) {
    page = number;
    show();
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
  show();
}
