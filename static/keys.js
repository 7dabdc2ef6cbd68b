// The keyboard. templates/core/_keys.html lists these for the user.

const SEQUENCE_MS = 1500;
let goPressedAt = -Infinity;

const withData = (name, key) =>
  [...document.querySelectorAll(`[data-${name}]`)].find((element) => element.dataset[name] === key);

function press(control) {
  control?.focus();
  control?.click();
  return control;
}

function stepThroughRows(step) {
  const stop = (row) => (row.matches(".line") ? row : row.querySelector("a"));
  const links = [...document.querySelectorAll("main .list > li")].map(stop).filter(Boolean);
  const row = document.activeElement.closest("main .list > li");
  const next = links[links.findIndex((link) => row?.contains(link)) + step];
  next?.focus();
  return next;
}

function act(key) {
  const isGoing = performance.now() - goPressedAt < SEQUENCE_MS;
  goPressedAt = key === "g" ? performance.now() : -Infinity;
  if (isGoing) return press(withData("go", key));
  if (key === "j" || key === "k") return stepThroughRows(key === "j" ? 1 : -1);
  const inRow = document.activeElement.closest(".line")?.querySelector(`[data-row-key="${CSS.escape(key)}"]`);
  if (inRow) sessionStorage.row = [...document.querySelectorAll(".line")].indexOf(inRow.closest(".line"));
  return press(inRow ?? withData("key", key) ?? (key === "/" ? withData("go", key) : null));
}

// A decision reloads the page, and the keyboard goes on from the same place.
document.querySelectorAll(".line")[sessionStorage.row]?.focus();
sessionStorage.removeItem("row");

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (key === "Escape") {
    document.querySelector(".menu[open]")?.removeAttribute("open");
    if (!isTyping) return;
    event.preventDefault(); // Which would empty a search field.
    target.blur();
  } else if (event.ctrlKey || event.metaKey) {
    if (key === "Enter" && target.matches("textarea") && !event.defaultPrevented) {
      target.form?.querySelector("button.primary, button:not([type=button])")?.click();
    }
  } else if (!isTyping && !event.altKey && key.length === 1 && !document.querySelector("dialog[open]")) {
    if ((!event.repeat || "jk".includes(key)) && act(key)) event.preventDefault();
  }
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.querySelector(opener.dataset.opens).showModal();
  else if (target.matches("dialog")) target.close();
});
