// The contents, copying, printing, and keeping a wide table's labels in view.
const psylm = {
  // All text goes in through textContent, so none of it is markup.
  add: (parent, name, textContent = "", properties = {}) =>
    parent.appendChild(
      Object.assign(document.createElement(name), { textContent, ...properties }),
    ),

  // A spreadsheet would run a cell that starts like a formula.
  inert: (text) =>
    /^[-+=@\t\r]/.test(text) && !/^-?[\d.,]+(e-?\d+)?%?$/.test(text) ? `'${text}` : text,

  // Each label stays beside the ones before it, while they leave room for the numbers.
  pinLabels(table) {
    const room = table.closest(".scroll").clientWidth * 0.6;
    let left = 0;
    const places = [...table.rows[0].querySelectorAll(".label")].map((cell, column) => {
      const place = left;
      left += cell.offsetWidth;
      return column && left > room ? "auto" : `${place}px`;
    });
    for (const cell of table.querySelectorAll(".label")) {
      cell.style.left = places[cell.cellIndex];
    }
  },
};

(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];

  const contents = document.getElementById("contents");
  const narrow = matchMedia("screen and (max-width: 62rem)");
  const foldContents = () => (contents.open = !narrow.matches);
  narrow.addEventListener("change", foldContents);
  contents.querySelector("ul").addEventListener("click", foldContents);
  foldContents();

  const reading = new IntersectionObserver(
    (entries) => {
      const section = entries.findLast((entry) => entry.isIntersecting)?.target;
      for (const link of section ? contents.querySelectorAll("a") : []) {
        link.ariaCurrent = link.hash === `#${section.id}` ? "location" : null;
      }
    },
    { rootMargin: "-15% 0px -84%" },
  );
  all("main > *").forEach((section) => reading.observe(section));

  const resized = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.scrollWidth > target.clientWidth) psylm.pinLabels(target.firstChild);
    }
  });
  all("details .scroll").forEach((scroller) => resized.observe(scroller));

  for (const link of all("a.picture")) {
    link.href = link.closest("figure").querySelector("img").src;
  }

  function pictureContent(image) {
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (x) => x.charCodeAt(0));
    return { "image/png": new Blob([bytes], { type: "image/png" }) };
  }

  // A table for a word processor, and tab-separated text for all else.
  function tableContent(table) {
    const plain = document.createElement("table");
    const lines = [...table.rows].map((row) => {
      const texts = [...row.cells].map((cell) =>
        psylm.inert(cell.textContent.replace(/\s+/g, " ").trim()),
      );
      const copy = psylm.add(plain, "tr");
      texts.forEach((text) => psylm.add(copy, "td", text));
      return texts.join("\t");
    });
    return {
      "text/html": new Blob([plain.outerHTML], { type: "text/html" }),
      "text/plain": new Blob([lines.join("\n")], { type: "text/plain" }),
    };
  }

  const status = document.getElementById("status");
  for (const button of all("button.copy")) {
    button.addEventListener("click", async () => {
      const source = button.closest("figure, details").querySelector("img, table");
      const content = source.src ? pictureContent(source) : tableContent(source);
      try {
        await navigator.clipboard.write([new ClipboardItem(content)]);
        status.textContent = "Copied.";
      } catch {
        status.textContent = "This browser does not allow copying. Download it instead.";
      }
      setTimeout(() => (status.textContent = ""), 3000);
    });
  }

  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details.table:not([open])");
    folded.forEach((table) => (table.open = true));
  });
  addEventListener("afterprint", () => folded.forEach((table) => (table.open = false)));
})();
