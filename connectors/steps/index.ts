import type { Registry } from '../../core/connector.ts';
import { drop } from './drop.ts';
import { embed } from './embed/index.ts';
import { explode } from './explode.ts';
import { filter } from './filter.ts';
import { lookup } from './lookup.ts';
import { map } from './map.ts';
import { rename } from './rename.ts';
import { script } from './script.ts';
import { set } from './set.ts';
import { validate } from './validate.ts';

export const steps: Registry['steps'] = {
  map,
  set,
  rename,
  drop,
  filter,
  validate,
  lookup,
  explode,
  script,
  embed,
};
