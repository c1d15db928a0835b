const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
};
for (const figure of document.querySelectorAll("figure")) {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  const chart = figure.querySelector("div");
  chart.style.height = `${layout.height}px`;
  Plotly.newPlot(chart, data, layout, config);
}
