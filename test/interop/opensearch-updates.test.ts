import { OPENSEARCH } from '../support/engines.ts';
import { sharingCases } from '../support/sharing-cases.ts';

sharingCases(OPENSEARCH);
