import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export const FIELD = ':is(input, select, textarea)';

/** After the next render, the focus goes to the first match inside the box of the first selector that has one. */
export type FocusNext = (...selectors: string[]) => void;

/** For a component that adds a control, or removes the one that has the focus. */
export function useFocus<Box extends HTMLElement = HTMLDivElement>(): [box: RefObject<Box | null>, next: FocusNext] {
  const box = useRef<Box>(null);
  const wanted = useRef<string[]>([]);
  useLayoutEffect(() => {
    const matches = wanted.current.flatMap((one) => [...(box.current?.querySelectorAll<HTMLElement>(one) ?? [])]);
    wanted.current = [];
    matches.find((match) => match.checkVisibility())?.focus();
  });
  return [
    box,
    (...selectors) => {
      wanted.current = selectors;
    },
  ];
}

/** For a view whose controls come and go by themselves. If one takes the focus along, the selector's match gets it. */
export function useFallback(selector: string): RefObject<HTMLDivElement | null> {
  const box = useRef<HTMLDivElement>(null);
  const before = document.activeElement;
  useLayoutEffect(() => {
    if (before?.isConnected === false && document.activeElement === document.body)
      box.current?.querySelector<HTMLElement>(selector)?.focus({ preventScroll: true });
  });
  return box;
}
