function draw(figure) {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  const chart = figure.querySelector("div");
  chart.style.height = `${layout.height}px`;
  // With one revision, a chart that is drawn again keeps its zoom and its hidden lines.
  return Plotly.react(chart, data, { ...layout, uirevision: 1 }, {
    responsive: true,
    displaylogo: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
  });
}
