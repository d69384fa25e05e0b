import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Problem } from '../parts.tsx';

/** Why a button did nothing. It stands by that button, and is brought into view. */
export function Refusal({ text }: { text: string | undefined }): VNode | null {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.scrollIntoView({ block: 'nearest' }), [text]);
  return text ? (
    <div class="refusal" ref={box}>
      <Problem text={text} />
    </div>
  ) : null;
}
