const filters = document.getElementById("filters");
const cards = [...document.querySelectorAll(".problem")];

function applyFilters() {
  const { words, tag, pattern, count } = filters.elements;
  for (const card of cards) {
    let hasPattern = !pattern.value;
    for (const mark of card.querySelectorAll("mark")) {
      const matches = !pattern.value || mark.dataset.patterns.split(" ").includes(pattern.value);
      mark.classList.toggle("muted", !matches);
      hasPattern ||= matches;
    }
    const hasTag = !tag.value || card.dataset.tags.split(" ").includes(tag.value);
    card.hidden = !(hasPattern && hasTag && card.textContent.toLowerCase().includes(words.value.toLowerCase()));
  }
  count.value = `${cards.filter((card) => !card.hidden).length} shown`;
}

function openCard(hash) {
  const card = document.getElementById(hash.slice(1));
  if (!cards.includes(card)) return;
  filters.reset();
  applyFilters();
  card.open = true;
  card.scrollIntoView();
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => openCard(event.target.closest("a")?.hash ?? ""));
applyFilters();
openCard(location.hash);
