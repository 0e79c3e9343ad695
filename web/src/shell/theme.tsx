// Light or dark: the system's choice, until the reader makes one.
import type { JSX } from "preact";

const KEY = "firn-theme";
const { dataset } = document.documentElement;

/** A browser may refuse storage to a file; the choice then lasts until the page is loaded again. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    return;
  }
}

withStorage((storage) => {
  const theme = storage.getItem(KEY);
  if (theme) dataset.theme = theme;
});

function switchTheme(): void {
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = dark ? "light" : "dark";
  dataset.theme = theme;
  withStorage((storage) => storage.setItem(KEY, theme));
}

export const ThemeButton = (): JSX.Element => (
  <button onClick={switchTheme} aria-label="Switch between light and dark">◐</button>
);
