// Each search box keeps the rows of the table after it that hold every word typed.
for (const search of document.querySelectorAll(".search")) {
  const [box, tally] = search.children;
  const rows = [...search.nextElementSibling.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const filter = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    rows.forEach((row, i) => (row.hidden = !words.every((word) => texts[i].includes(word))));
    tally.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  box.addEventListener("input", filter);
  search.hidden = false;
  filter();
}
