// For every form and button: a double click acts once, and saving one form empties no other.

// The first click's answer may have replaced the button already, so the second is known by its count.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest?.("button, a.button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// Enter and shortcuts have no count. HTMX would queue a second request behind the first.

const RELOAD_MS = 3000;
const busy = new WeakSet();
const isAction = (element, verb) => verb === "post" && element.matches("form, button");
const reloads = (xhr) => xhr.getResponseHeader("HX-Refresh") || xhr.getResponseHeader("HX-Redirect");

document.addEventListener("htmx:confirm", (event) => busy.has(event.detail.elt) && event.preventDefault());
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr, requestConfig } }) => {
  if (!isAction(target, requestConfig.verb)) return;
  busy.add(target);
  xhr.addEventListener("loadend", () => {
    if (reloads(xhr)) setTimeout(() => busy.delete(target), RELOAD_MS);
    else busy.delete(target);
  });
});

// Most saves load the page again. What was typed into its other forms is carried across.

const KEY = "soulsite:unsaved";
const CARRIED = "textarea, select, input:not([type=password], [type=file], [name=csrfmiddlewaretoken])";
const formsThatPost = () => [...document.querySelectorAll("form[hx-post]")];
const addressOf = (form) => form.getAttribute("hx-post");
const fieldsOf = (form) => [...form.elements].filter((field) => field.name && field.matches(CARRIED));
const isTick = (field) => field.matches("[type=checkbox], [type=radio]");
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTick(field) ? field.checked : field.value);

function defaultOf(field) {
  if (field.options) return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value;
  return isTick(field) ? field.defaultChecked : field.defaultValue;
}

document.addEventListener("htmx:beforeOnLoad", ({ target, detail: { xhr } }) => {
  if (!reloads(xhr)) return;
  const forms = {};
  for (const form of formsThatPost()) {
    const fields = fieldsOf(form).filter((field) => field.type === "hidden" || valueOf(field) !== defaultOf(field));
    if (form.contains(target) || fields.every((field) => field.type === "hidden")) continue;
    forms[addressOf(form)] = Object.fromEntries(fields.map((field) => [nameOf(field), [valueOf(field), defaultOf(field)]]));
    if (form.dataset.guardUnsaved && !xhr.getResponseHeader("HX-Redirect")) form.dataset.guardUnsaved = "";
  }
  sessionStorage.setItem(KEY, JSON.stringify({ page: location.pathname, forms }));
});

function putBack(form, carried) {
  const fields = fieldsOf(form).filter((field) => Object.hasOwn(carried, nameOf(field)));
  const typed = fields.filter((field) => field.type !== "hidden");
  // If the stored text changed meanwhile, the hidden fields must name the one that was edited.
  const hasMoved = typed.some((field) => defaultOf(field) !== carried[nameOf(field)][1]);
  for (const field of hasMoved ? fields : typed) {
    field[isTick(field) ? "checked" : "value"] = carried[nameOf(field)][0];
    field.closest("details:not(.menu)")?.setAttribute("open", "");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

const { page, forms } = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
sessionStorage.removeItem(KEY);
for (const form of page === location.pathname ? formsThatPost() : []) putBack(form, forms[addressOf(form)] ?? {});
