// Lays out the map. The server chooses what is on it.

const placeOf = new Map(); // So that a name stays where it was while the date moves.

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function layOut() {
  const svg = document.querySelector(".map svg:not([viewBox])");
  if (!svg) return;
  const nodes = [...svg.querySelectorAll("a")].map((element) => ({
    element,
    name: element.getAttribute("href"),
    radius: Math.min(4 + 2 * Math.sqrt(element.dataset.size), 18),
    reach: element.querySelector("text").getComputedTextLength() / 2,
    ...placeOf.get(element.getAttribute("href")),
  }));
  const links = [...svg.querySelectorAll("line")].map((element) => ({
    element,
    source: Number(element.dataset.from),
    target: Number(element.dataset.to),
  }));
  const isUpright = svg.clientWidth < svg.clientHeight; // As on a phone.
  const room = isUpright ? 1 : Math.max(1, 7 / Math.sqrt(nodes.length + 3)); // A few names spread out more.
  d3.forceSimulation(nodes)
    .force("link", d3.forceLink(links).distance(90 * room))
    .force("apart", d3.forceManyBody().strength(-160 * room ** 2))
    .force("labels", d3.forceCollide((node) => Math.max(node.reach, node.radius + 14) + 4).iterations(3))
    .force("x", d3.forceX().strength(isUpright ? 0.2 : 0.05))
    .force("y", d3.forceY().strength(isUpright ? 0.05 : 0.16))
    .alpha(placeOf.size ? 0.4 : 1)
    .stop()
    .tick(300);

  for (const { element, name, x, y, radius } of nodes) {
    placeOf.set(name, { x, y });
    set(element.querySelector("circle"), { cx: x, cy: y, r: radius });
    set(element.querySelector("text"), { x, y: y + radius + 14 });
  }
  for (const { element, source, target } of links) {
    const width = Math.min(Math.sqrt(element.dataset.shared), 4);
    set(element, { x1: source.x, y1: source.y, x2: target.x, y2: target.y, "stroke-width": width });
  }
  const box = svg.getBBox();
  svg.style.minWidth = `${Math.min(box.width * 0.8, 900)}px`; // It scrolls before its names get too small.
  const [width, height] = [Math.max(box.width + 40, svg.clientWidth), Math.max(box.height + 40, svg.clientHeight)];
  set(svg, { viewBox: [box.x + (box.width - width) / 2, box.y + (box.height - height) / 2, width, height].join(" ") });
  svg.parentElement.scrollLeft = (svg.clientWidth - svg.parentElement.clientWidth) / 2;
}

layOut();
document.addEventListener("htmx:afterSwap", layOut);
