import { defineJewel } from 'loupe';
export default defineJewel(async () => null, {
  subject: ({ n }) => ({ n }),
  propose: async ({ n }) => ({ input: { n, text: 'Made up.' }, reasoning: 'It is a sample.' }),
});
