// Finds the page's text whose contrast is under WCAG's 4.5:1.

const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** The luminance of these colours, painted in order. */
function luminance(layers) {
  for (const [colour, opacity] of [["white", 1], ...layers]) {
    Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
  }
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((n) => linear(n / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(element, pseudo) {
  const styles = pseudo ? [getComputedStyle(element, pseudo)] : [];
  for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
  let opacity = 1;
  const behind = styles.map((style) => [style.backgroundColor, (opacity *= style.opacity)]);
  const pair = [luminance(behind), luminance([...behind, [styles.at(-1).color, opacity]])];
  return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
}

/** Which of an element and its pseudo-elements have text. */
function partsWithText(element) {
  const own = element.value || [...element.childNodes].some((node) => node.wholeText?.trim());
  const generated = (pseudo) => /^".*\S.*"$/.test(getComputedStyle(element, pseudo).content);
  const parts = ["::before", "::after"].filter(generated);
  return [...parts, ...(own ? [""] : []), ...(element.placeholder ? ["::placeholder"] : [])];
}

const nameOf = ({ localName, className, textContent }) =>
  `${localName}.${className} "${textContent.trim().slice(0, 40)}"`;

globalThis.faintText = () => {
  for (const animation of document.getAnimations()) animation.cancel();
  return [...document.querySelectorAll("body :not(:disabled)")]
    .filter((element) => element.checkVisibility({ opacityProperty: true }))
    .flatMap((element) => partsWithText(element).map((part) => [element, part]))
    .map(([element, part]) => [nameOf(element) + part, contrast(element, part)])
    .filter(([, ratio]) => ratio < 4.5);
};
