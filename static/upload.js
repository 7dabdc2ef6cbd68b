// Sends a file, or a folder of them, to the Import page. A folder travels as one tar archive,
// which a browser can put together without reading the files into memory.

const form = document.querySelector("[data-uploads]");
const BLOCK = 512;
const UNWANTED = new Set([".git", "node_modules"]);

function header(name, size, type) {
  const block = new Uint8Array(BLOCK);
  const put = (offset, text) => block.set(new TextEncoder().encode(text), offset);
  put(0, name);
  put(124, size.toString(8).padStart(12, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar  ");
  put(148, `${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return block;
}

function entry(content, type) {
  return [header("file", content.size, type), content, new Uint8Array(-content.size & (BLOCK - 1))];
}

// An "L" entry holds the next entry's name, whatever its length.
const asTar = (files) =>
  new Blob([
    ...files.flatMap(([path, file]) => [...entry(new Blob([path, "\0"]), "L"), ...entry(file, "0")]),
    new Uint8Array(2 * BLOCK),
  ]);

async function* filesUnder(item) {
  if (item.isFile) {
    yield [item.fullPath.slice(1), await new Promise((resolve, reject) => item.file(resolve, reject))];
    return;
  }
  if (UNWANTED.has(item.name)) return;
  const reader = item.createReader();
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of batch) yield* filesUnder(child);
  }
}

const fail = (detail) => document.dispatchEvent(new CustomEvent("soulsite:error", { detail }));

function send(found) {
  const files = found.filter(([path]) => !path.split("/").some((part) => UNWANTED.has(part)));
  if (!files.length) return fail("That holds no files.");
  const [[path, first]] = files;
  const isLone = files.length === 1 && !path.includes("/");
  const content = isLone ? first : asTar(files);
  if (content.size > Number(form.dataset.maxBytes)) return fail(form.dataset.tooLarge);
  const body = new FormData();
  body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  body.set("file", content, isLone || path.includes("/") ? path.split("/")[0] : `${files.length} files`);

  const [request, bar] = [new XMLHttpRequest(), form.querySelector("progress")];
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { hidden: false, max: total, value: loaded });
  request.onerror = () => fail("The upload broke off. Check that Soulsite is running, and try again.");
  request.onload = () => (request.status < 300 ? location.reload() : fail(request.responseText.slice(0, 300)));
  request.onloadend = () => (bar.hidden = true);
  request.open("POST", form.action);
  request.setRequestHeader("HX-Request", "true");
  request.send(body);
}

form.addEventListener("change", ({ target }) => {
  send([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  target.value = "";
});

// The whole page takes a drop, so that a near miss does not open the file in the browser.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("over");
});
document.addEventListener("dragleave", () => form.classList.remove("over"));
document.addEventListener("drop", async (event) => {
  event.preventDefault();
  form.classList.remove("over");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const files = [];
  for (const [item, file] of items.map((one) => [one.webkitGetAsEntry(), one.getAsFile()])) {
    if (item) for await (const found of filesUnder(item)) files.push(found);
    else files.push([file.name, file]);
  }
  send(files);
});
