// What HTMX attributes cannot express. Pages opt in with data-* attributes.

const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

// Errors appear as notices, so the page, and anything typed into it, stays.

function showError(text) {
  const toast = document.querySelector("#error-toast").content.cloneNode(true);
  toast.querySelector("span").textContent = text;
  document.querySelector("#toasts").replaceChildren(toast);
}

document.addEventListener("soulsite:error", ({ detail }) => showError(detail));

const isPoll = (element) => element.matches("[data-poll]");

document.addEventListener("htmx:responseError", ({ target, detail: { xhr } }) => {
  if (isPoll(target)) return;
  const known = {
    403: "This page has expired. Copy any unsaved text, then reload it.",
    404: "That no longer exists. Reload the page.",
  };
  const isPlain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showError(isPlain ? xhr.responseText : (known[xhr.status] ?? `The server failed (HTTP ${xhr.status}).`));
});

document.addEventListener("htmx:sendError", ({ target }) => {
  if (!isPoll(target)) showError("Soulsite cannot be reached. What you typed is still here; try again when it is back.");
});

on("htmx:sseError", ".job", (panel) => {
  panel.querySelector(".status").textContent = "The connection to Soulsite is lost. Reconnecting…";
});

// Only a tab that is in view asks whether something new is waiting for review.

setInterval(() => {
  if (!document.hidden) for (const element of document.querySelectorAll("[data-poll]")) htmx.trigger(element, "poll");
}, 700);

// That question also shows when the server or the login is gone, and renews the form token.

let csrfToken;
on("htmx:afterRequest", "[data-poll]", (element, { detail: { xhr } }) => {
  const lapse = document.querySelector("#lapse");
  const cause = xhr.status === 401 ? "signed-out" : xhr.status === 0 || xhr.status > 500 ? "offline" : "";
  lapse.hidden = !cause;
  for (const part of lapse.children) part.hidden = part.dataset.when !== cause;
  csrfToken = xhr.getResponseHeader("X-CSRFToken") ?? csrfToken;
  for (const field of csrfToken ? document.getElementsByName("csrfmiddlewaretoken") : []) field.value = csrfToken;
});
document.addEventListener("htmx:configRequest", ({ detail }) => csrfToken && (detail.headers["X-CSRFToken"] = csrfToken));

for (const field of document.getElementsByName("time_zone")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;

// Small controls.

on("click", "[data-close]", (button) => button.closest(button.dataset.close).remove());
on("click", "[data-clears]", (button) => document.querySelector(button.dataset.clears).replaceChildren());
on("click", "[data-fills]", (button) => {
  const field = document.querySelector(button.dataset.fills);
  field.value = button.value;
  field.focus();
});
on("click", "[data-toggles]", (button) => {
  const part = button.closest("li").querySelector(button.dataset.toggles);
  part.hidden = !part.hidden;
  button.ariaExpanded = !part.hidden;
  part.querySelector("textarea")?.focus();
});
on("click", "[data-unfolds]", (button) => {
  button.textContent = button.previousElementSibling.classList.toggle("folded") ? "Show all" : "Show less";
});
// On a phone, these scroll sideways.
for (const link of document.querySelectorAll("nav [aria-current=page]")) {
  link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 3;
}
on("htmx:load", "[data-chooses]", ({ dataset }) => (document.querySelector(dataset.chooses).value = dataset.value));

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
});

on("click", "[data-copies]", async (button) => {
  const source = button.closest("section").querySelector(button.dataset.copies);
  getSelection().selectAllChildren(source);
  // Browsers give the clipboard only to secure pages. The selection is then left for Ctrl-C.
  await navigator.clipboard?.writeText(source.textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
});

// Chat.

on("keydown", "[data-composer] textarea", (area, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  area.form.requestSubmit();
});
on("htmx:beforeRequest", "[data-composer]", (form, event) => {
  // One turn at a time, so that each has the reply before it.
  if (!document.querySelector(".exchange:is([data-state=waiting], [data-state=running])")) return;
  event.preventDefault();
  showError("Wait for the reply, or stop it. What you typed is still here.");
});
on("htmx:afterRequest", "[data-composer]", (form, { detail }) => detail.successful && form.reset());
for (const type of ["htmx:afterSettle", "htmx:sseMessage"]) {
  on(type, ".thread", (thread, { target }) => {
    const isNearEnd = document.body.scrollHeight - scrollY - innerHeight < 300;
    if (isNearEnd || target === thread) scrollTo(0, document.body.scrollHeight);
  });
}
if (document.querySelector(".exchange")) scrollTo(0, document.body.scrollHeight);

// Filters and ticks live in the URL.

on("htmx:configRequest", "[data-drop-empty]", (form, { detail }) => {
  for (const [name, value] of [...detail.formData]) if (!value) detail.formData.delete(name);
});

on("change", "[data-ticks-in-url]", (form) => {
  const withTicks = (address) => {
    const query = new URLSearchParams(new FormData(form));
    const view = new URL(address).searchParams.get("view");
    if (view) query.set("view", view);
    return `?${query}`;
  };
  history.replaceState(null, "", withTicks(location.href));
  for (const link of form.querySelectorAll(".segments a")) link.href = withTicks(link.href);
});

// The editor.

function countCharacters() {
  for (const output of document.querySelectorAll(".editor output")) {
    const text = document.getElementById(output.htmlFor).value;
    const length = [...text].length;
    const limit = Number(output.dataset.limit ?? Infinity);
    const figure = (number) => number.toLocaleString("en");
    output.classList.toggle("over", length >= limit);
    output.value = `${figure(length)} characters`;
    if (length >= limit) output.value += `: ${figure(length - limit + 1)} too many`;
    else if (limit < Infinity) output.value += ` (under ${figure(limit)})`;
    if (output.dataset.capBytes) {
      const [bytes, cap] = [new Blob([text]).size, Number(output.dataset.capBytes)];
      output.classList.toggle("over", bytes > cap);
      output.value = `${figure(bytes)} of ${figure(cap)} bytes${bytes > cap ? ": the prompt is cut there" : ""}`;
    }
  }
}

countCharacters();
on("input", ".editor textarea", countCharacters);
document.addEventListener("htmx:afterSettle", countCharacters);

on("click", ".outline [data-line]", (button) => {
  const area = document.querySelector(".editor textarea");
  const start = area.value.split("\n", Number(button.dataset.line)).reduce((sum, line) => sum + line.length + 1, 0);
  area.setSelectionRange(start, start);
  area.focus();
});

on("input", "[data-guard-unsaved] textarea", (area) => (area.form.dataset.guardUnsaved = "now"));
on("htmx:beforeOnLoad", "[data-guard-unsaved]", (form, { target, detail }) => {
  if (target === form && detail.xhr.status < 300) form.dataset.guardUnsaved = "";
});
window.addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-guard-unsaved=now]")) event.preventDefault();
});
