#!/usr/bin/env node
import { keep, program } from '../api/launch.ts';

const STARTED_MS = 3000;

void program.parts.cli();
const command = String(process.argv[2]);
setTimeout(keep, STARTED_MS, `${command} started`).unref();
process.once('exit', (status) => status === 0 && keep(command));
