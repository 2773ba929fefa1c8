const PRINTED_WIDTH = 960;  // px, within a landscape page of A4 or Letter

function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const compare = (a, b) => {
    const [x, y] = [a, b].map((row) => (heading.cellIndex ? parseFloat(text(row)) : NaN));
    if (isNaN(x) !== isNaN(y)) return isNaN(x) ? 1 : -1;  // Gaps go last either way.
    return sign * (isNaN(x) ? text(a).localeCompare(text(b), "en", { numeric: true }) : x - y);
  };
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
}

for (const table of document.querySelectorAll("table")) {
  const frame = table.parentNode;
  table.style.setProperty("--fit", Math.min(1, PRINTED_WIDTH / table.offsetWidth));
  new ResizeObserver(() => {
    frame.previousElementSibling.hidden = frame.scrollWidth <= frame.clientWidth + 1;
  }).observe(frame);
  for (const heading of table.tHead.rows[0].cells) {
    heading.tabIndex = 0;
    heading.onclick = () => sortBy(table, heading);
    heading.onkeydown = (event) => event.key === "Enter" && sortBy(table, heading);
  }
}

const dialog = document.querySelector("dialog");
dialog.onclick = () => dialog.close();
for (const figure of document.querySelectorAll("figure")) {
  const image = figure.querySelector("img");
  figure.querySelector(".own-image").href = image.src;  // so that the page holds it only once
  figure.querySelector(".picture").onclick = () => {
    Object.assign(dialog.querySelector("img"), { src: image.src, alt: image.alt });
    dialog.showModal();
  };
}

for (const names of document.querySelectorAll("details")) names.open = innerWidth > 700;
