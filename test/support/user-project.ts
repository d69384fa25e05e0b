import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { inPackage } from '../../engine/installation.ts';
import { launch, writeFiles } from './cli.ts';

/** Makes the folder a project that has this checkout's build, and Temporal's SDK. */
export function linkPackage(dir: string): void {
  writeFiles(dir, { 'package.json': { type: 'module' }, 'node_modules/.keep': '' });
  symlinkSync(inPackage(''), join(dir, 'node_modules/penstock'));
  symlinkSync(inPackage('node_modules/@temporalio'), join(dir, 'node_modules/@temporalio'));
}

/** Runs a program of the project, which must end by itself and succeed. */
export async function node(dir: string, program: string, ...args: string[]) {
  const { status, stdout, stderr } = await launch(args, { cwd: dir, bin: program }).ended;
  expect(status, stdout + stderr).toBe(0);
  return { stdout, stderr };
}
