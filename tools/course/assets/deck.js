// Typeset the formulas, fit the type to each slide, and only then start reveal.js.
const LARGEST_TYPE = 36;
const SMALLEST_TYPE = 24;

function overflows(slide) {
  const boxes = [slide, ...slide.querySelectorAll("div.math, pre, .statement, .exercise, .group")];
  const style = getComputedStyle(slide);
  const last = [...slide.querySelectorAll(":scope > :not(footer)")].findLast((c) => c.offsetHeight);
  const floor = slide.clientHeight - parseFloat(style.paddingBottom);
  const right = slide.clientWidth - parseFloat(style.paddingRight);
  return (
    last.offsetTop + last.offsetHeight > floor + 1 ||
    boxes.some((box) => box.scrollWidth > box.clientWidth + 2) ||
    [...slide.children].some((child) => child.offsetLeft + child.scrollWidth > right + 2)
  );
}

function fit(slide) {
  // Room to spare goes to a figure if there is one, and otherwise between the blocks.
  const gaps = slide.querySelector("figure") ? [0.4] : [1, 0.75, 0.5];
  for (let size = LARGEST_TYPE; size >= SMALLEST_TYPE; size--) {
    for (const gap of gaps) {
      slide.style.cssText = `font-size: ${size}px; --gap: ${gap}em`;
      if (!overflows(slide)) return;
    }
  }
}

// A browser would break the line between a formula and the comma that follows it.
function keepPunctuation(formula) {
  const next = formula.nextSibling;
  const marks = next instanceof Text && next.data.match(/^[.,:;?!)]+/);
  if (!marks) return;
  next.splitText(marks[0].length);
  const unbroken = document.createElement("span");
  unbroken.style.whiteSpace = "nowrap";
  formula.before(unbroken);
  unbroken.append(formula, next);
}

window.MathJax = {
  chtml: { matchFontHeight: false, scale: 1.04, mtextInheritFont: false },
  options: { enableMenu: false },
  startup: {
    async pageReady() {
      await MathJax.startup.defaultPageReady();
      document.querySelectorAll("span.math").forEach(keepPunctuation);
      const slides = document.querySelectorAll(".slides > section");
      // Asking for a size makes the browser fetch the fonts that the slides use.
      slides.forEach(overflows);
      await document.fonts.ready;
      slides.forEach(fit);
      document.body.classList.add("fitted");
      await Reveal.initialize({
        width: 1280,
        height: 720,
        margin: 0,
        maxScale: 4,
        display: "flex",
        center: false,
        controls: false,
        hash: true,
        slideNumber: "c/t",
        transition: "none",
        scrollActivationWidth: null,
        pdfSeparateFragments: false,
        pdfMaxPagesPerSlide: 1,
        plugins: [RevealNotes],
      });
    },
  },
};

// A slider that kept the focus after a drag would swallow the arrow keys of a presenter's remote.
document.addEventListener("pointerup", (event) => {
  if (event.target.type === "range") setTimeout(() => event.target.blur());
});

// Tab goes straight to a slider. Any key that a slider has no use for goes back to the deck.
document.addEventListener(
  "keydown",
  (event) => {
    const slider = document.querySelector("section.present input[type=range]");
    if (event.target.type === "range") {
      if (!/^(Arrow|Home|End|Tab|Shift)/.test(event.key)) event.target.blur();
    } else if (event.key === "Tab" && event.target === document.body && slider) {
      event.preventDefault();
      slider.focus();
    }
  },
  { capture: true },
);

// The speaker view shows copies of the deck in frames. Their sliders and the room's move together.
const presentation = window === parent ? null : parent.opener;
const partners = new Set(presentation ? [presentation] : []);
const sliders = [...document.querySelectorAll("input[type=range]")];

function tell(partner, values = sliders.map((slider) => slider.value)) {
  partner.postMessage(JSON.stringify({ namespace: "sliders", values }), "*");
}

document.addEventListener("input", (event) => {
  if (event.isTrusted) partners.forEach((partner) => tell(partner));
});

window.addEventListener("message", ({ source, data }) => {
  if (!String(data).startsWith('{"namespace":"sliders"')) return;
  if (source !== presentation && source?.parent.opener !== window) return;
  partners.add(source);
  const { values } = JSON.parse(data);
  if (!values) return tell(source);
  sliders.forEach((slider, index) => {
    if (slider.value === values[index]) return;
    slider.value = values[index];
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  });
});

// A new copy asks where the sliders stand.
if (presentation) tell(presentation, null);
