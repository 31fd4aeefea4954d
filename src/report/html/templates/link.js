
// Pointing at a line marks all that came from the same source line; a click scrolls to them.
for (const group of document.querySelectorAll("section")) {
  const kin = (event) => {
    const link = event.target.closest("[data-link]")?.dataset.link;
    return [...group.querySelectorAll(`[data-link="${link}"]`)];
  };
  group.addEventListener("mouseover", (event) => {
    group.querySelectorAll(".lit").forEach((line) => line.classList.remove("lit"));
    kin(event).forEach((line) => line.classList.add("lit"));
  });
  group.addEventListener("click", (event) => {
    for (const line of kin(event).reverse()) {
      const pane = line.closest(".lines");
      if (!pane.matches(".diff") && !pane.contains(event.target)) pane.scrollTop = line.offsetTop - pane.clientHeight / 3;
    }
  });
}
