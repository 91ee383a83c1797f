# The outline of results/index.html. A figure or claim that it does not place goes at the end.

# A finding is shown only if its claims, in `if`, came out as stated. It links to the first.
findings:
  - title: RBMs stay well below maximal relevance
    text: >-
      The paper measures a sample of hidden states, but a sample of independent units comes about
      as near its bound. The machines' own H[E] stays far under the ideal limit, also when they
      are trained by exact gradients.
    figure: relevance_fig10_own
    if:
      relevance.rbm_own.near_maximum: differs
      relevance.retrained.near_maximum: differs
  - title: A more relevant machine knows no more
    text: >-
      A reward brings an RBM close to the ideal limit. At equal resolution, it then tells no more
      about the digit, or about the hidden features of synthetic data, and it fits them a little worse.
    figure: relevance_principle
    if:
      relevance.principle.digits_optimal_knows_more: differs
      relevance.principle.flat_optimal_knows_more: differs
      relevance.principle.tree_optimal_knows_more: differs
      relevance.principle.reaches_limit: reproduced
  - title: The optimal Ising machines look as the paper says
    text: >-
      They are mostly ferromagnetic, with the negative links on a few spins. That holds far past the
      paper's sizes, where a search beats each of its architectures.
    figure: relevance_search
    if:
      relevance.search.beats_architectures: reproduced
      relevance.search.positive_share: reproduced
      relevance.search.inhomogeneity: reproduced
  - title: Learning goes in cycles only at high rates
    text: >-
      At our usual learning rate, H[s] falls smoothly. The paper does not give its rate, so its cycles
      of compression and expansion may come from the size of its steps. Large steps
      swing the weight from one digit to another.
    figure: relevance_fig8_rates
    if: {relevance.rbm.cycles: differs, relevance.retrained.weight_swings: reproduced}
  - title: The most relevant machine need not fit data best
    text: >-
      Among machines of five spins, the most relevant class leads at some resolutions and trails at
      others. Whether it leads over most of them depends on the seed.
    figure: relevance_fig7
    if: {relevance.fig7.mnist9_class_a_wins: undecided}
  - title: The three-class curves are not the optimum
    text: >-
      The second paper's transitions are all there, most within a few percent of its values. But two
      branches that it did not consider have more information.
    figure: imax_fig3
    if:
      imax.beyond_paper.three_random_is_maximal: differs
      imax.beyond_paper.three_diagonal_is_maximal: differs
  - title: A direction for each class finds the digit
    text: >-
      On the two halves of MNIST's images, the paper's student learns how they were centred. A softmax
      student learns the digit, and its classes share more than those of CCA with k-means.
    figure: imax_mnist
    if: {imax.softmax.beats_cca: reproduced, imax.softmax.digit: reproduced}

# A claim goes to the first section with a pattern that fits its id. Our own questions go only to the
# chapter `beyond`.
chapters:
  relevance:
    title: Maximal Relevance and Optimal Learning Machines
    byline: By Duranthon, Marsili and Xie.
    sections:
      - title: 2. Relevance lower bounds the mutual information between data and hidden features
        figures: [relevance_features]
        claims: [relevance.features.*]
      - title: 2. The principle, put to the test
        figures: [relevance_optimal, relevance_principle]
        claims: [relevance.principle*]
      - title: 3.2 Exact enumeration for small systems
        figures: [relevance_fig2]
        claims: [relevance.census.*, relevance.fig2.*, relevance.table*]
      - title: "3.3 Some particular architectures: the ferromagnet"
        figures: [relevance_fig3]
        claims: [relevance.ferromagnet.*]
      - title: "3.3 Some particular architectures: the star"
        figures: [relevance_fig4]
        claims: [relevance.star.*]
      - title: "3.3 Some particular architectures: the recursive model"
        figures: [relevance_fig5, relevance_fig6]
        claims: [relevance.recursive.*]
      - title: "3.3 Some particular architectures: the spin glass"
        figures: [relevance_spin_glass]
        claims: [relevance.spin_glass.*]
      - title: 3.4 A numerical experiment
        figures: [relevance_fig7]
        claims: [relevance.fig7.*]
      - title: 4.1 Exact energy spectrum for small systems
        figures: [relevance_fig8, relevance_fig8_rates]
        claims:
          - relevance.rbm.cycles
          - relevance.rbm.below_ideal_limit
          - relevance.rbm.precision_drops_out
          - relevance.mnist.*
          - relevance.limits.*
      - title: "4.1 Exact energy spectrum for small systems: during learning"
        figures: [relevance_fig9]
        claims: [relevance.rbm.spectrum_broadens, relevance.rbm.clamped_follows]
      - title: 4.2 Measuring relevance with sampled internal states
        figures: [relevance_fig10]
        claims: [relevance.rbm.*]
      - title: 4.2 The same machines, by their own H[s] and H[E]
        figures: [relevance_fig10_own]
        claims: [relevance.rbm_own.*]
      - title: 4.3 The Gaussian learning machine
        figures: [relevance_gaussian]
        claims: [relevance.gaussian.*]
  imax:
    title: Learning Curves for Mutual Information Maximization
    byline: By Urbanczik.
    sections:
      - title: Two classes
        figures: [imax_fig1, imax_fig2]
        claims: [imax.two_classes.*, imax.one_step.*, imax.references.two_*]
      - title: Three classes
        figures: [imax_fig3, imax_fig4]
        claims: [imax.three_classes.*, imax.beyond_paper.*, imax.references.*]
  beyond:
    title: Beyond the papers
    byline: Our own questions. They count for neither paper.
    sections:
      - title: More about machines whose relevance is set
        claims: [relevance.principle*]
      - title: RBMs of the default training
        figures: [relevance_retrained]
        claims: [relevance.retrained*]
      - title: The census at other sizes
        figures: [relevance_fig2_trend]
        claims: [relevance.census.*]
      - title: Optimal machines past the census
        figures: [relevance_search]
        claims: [relevance.search.*]
      - title: Ising models fitted to data
        figures: [relevance_pairwise]
        claims: [relevance.pairwise.*]
      - title: The layers of a deep belief network
        figures: [deep_layers, deep_digits]
        claims: [deep.*]
      - title: The most relevant pixels
        figures: [relevance_selection]
        claims: [relevance.selection.*]
      - title: A learner of two views, at finite N
        figures: [imax_learning]
        claims: [imax.learner.*]
      - title: The two halves of MNIST
        figures: [imax_mnist]
        claims: [imax.softmax.*]
      - title: Further questions about the papers' machines
        claims: [relevance.*, imax.*]
