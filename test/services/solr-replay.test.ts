import { SOLR } from '../support/engines.ts';
import { replayCases } from '../support/replay-cases.ts';

replayCases(SOLR);
