import './styles/base.css';
import './styles/pipeline.css';
import './styles/builder.css';
import './styles/create.css';
import './styles/explore.css';
import { render, type VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { linkTo, useAddress } from './address.ts';
import { Builder } from './builder/builder.tsx';
import { Rename } from './create/rename.tsx';
import { Explore } from './explore/explore.tsx';
import { Diff } from './runs/diff.tsx';
import { Overview } from './runs/overview.tsx';
import { Pipelines } from './runs/pipelines.tsx';
import { Rejects } from './runs/rejects.tsx';

const VIEWS = [
  { path: '', title: 'Overview', View: Overview },
  { path: 'build', title: 'Builder', View: Builder },
  { path: 'diff', title: 'Diff', View: Diff },
  { path: 'rejects', title: 'Rejects', View: Rejects },
  { path: 'explore', title: 'Explore', View: Explore },
] as const;

function App(): VNode {
  const { name, view: path } = useAddress();
  const place = `${name}/${path}`;
  const before = useRef(place);
  // Whatever led to this view may have gone with the last one, and the focus with it.
  useLayoutEffect(() => {
    if (before.current !== place && document.activeElement === document.body)
      (
        document.querySelector<HTMLElement>('header [aria-current]') ?? document.querySelector<HTMLElement>('.brand')
      )?.focus();
    before.current = place;
  }, [place]);
  const view = VIEWS.find((one) => one.path === path) ?? VIEWS[0];
  document.title = name ? `${name} · ${view.title} · Penstock` : 'Penstock';
  return (
    <>
      <header>
        <a class="brand" href="#/">
          <svg viewBox="0 0 24 24" aria-hidden="true">
            <path d="M3 6h5l8 12h5" />
          </svg>
          Penstock
        </a>
        {name && <h1 title={name}>{name}</h1>}
        {name && <Rename name={name} />}
        {name && (
          <nav aria-label="Views">
            {VIEWS.map((one) => (
              <a key={one.path} href={linkTo(name, one.path)} aria-current={one === view ? 'page' : undefined}>
                {one.title}
              </a>
            ))}
          </nav>
        )}
      </header>
      <main>{name ? <view.View key={name} name={name} /> : <Pipelines />}</main>
    </>
  );
}

render(<App />, document.body);
