// Hides the rows of the item table that do not match the search text and the filters.
const form = document.querySelector(".filters");
if (form) {
  const normalizeText = (text) => text.normalize("NFKC").toLowerCase();
  const rows = [...document.querySelectorAll(".items tbody tr")].map((row) => ({
    row,
    text: normalizeText(row.textContent),
    results: row.dataset.result.split(" "),
  }));
  const applyFilters = () => {
    const searchTerms = normalizeText(form.search.value).split(/\s+/);
    const resultFilter = form.result.value;
    const domainFilter = form.domain.value;
    let visibleCount = 0;
    for (const { row, text, results } of rows) {
      row.hidden = !(
        searchTerms.every((term) => text.includes(term)) &&
        (!resultFilter || resultFilter.split(" ").some((result) => results.includes(result))) &&
        (!domainFilter || row.dataset.domain === domainFilter)
      );
      if (!row.hidden) visibleCount += 1;
    }
    form.querySelector("output").value =
      visibleCount < rows.length ? `${visibleCount} of ${rows.length}` : visibleCount;
    document.querySelector(".no-matches").hidden = visibleCount > 0;
  };
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  // After back navigation, the browser restores the form values without an input event.
  addEventListener("pageshow", () => setTimeout(applyFilters));
}
