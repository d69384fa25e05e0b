import { expect, test } from 'vitest';
import { bundle } from '../../engine/pipeline/bundle.ts';
import { folder } from '../support/cli.ts';

test("a script that imports a function from 'penstock' gets neither the program nor the kit", async () => {
  const dir = folder({ 'script.ts': "import { num } from 'penstock'; export default (r) => ({ n: num(r.n) });" });
  const code = await bundle(`${dir}/script.ts`, dir);
  expect(code.length).toBeLessThan(20_000);
  expect(code).not.toMatch(/launch\.js|zod/);
});
