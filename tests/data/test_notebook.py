import base64
import io
import re

import numpy as np
from PIL import Image

import cubefold as cf
from cubefold.data.display import false_colour


def pictures(thing):
    found = re.findall(r'base64,([^"]+)', thing._repr_html_())
    return [np.array(Image.open(io.BytesIO(base64.b64decode(each)))) for each in found]


def test_labels_show_their_colours_and_their_names_as_text():
    labels = cf.Labels([[0, 4], [4, 4]], {4: "<b>soil</b>"}, {4: (9, 8, 7)})
    labels.assumptions = ("<script>",)
    assert pictures(labels)[0].tolist() == [[[0, 0, 0], [9, 8, 7]], [[9, 8, 7]] * 2]
    html = labels._repr_html_()
    assert "4 &lt;b&gt;soil&lt;/b&gt;: 3 px" in html
    assert "<script>" not in html


def test_scenes_maps_and_scores_show_pictures(fields):
    cube, truth, labels = fields
    scene = cf.Scene(cube)
    np.testing.assert_array_equal(pictures(scene)[0], false_colour(scene))
    result = cf.classify(scene, labels, "lda", "1nn")
    assert pictures(result)[0].shape == (*truth.shape, 3)
    assert len(pictures(cf.score(result, truth))) == 3


def test_a_large_scene_is_thinned(rng):
    cube = np.broadcast_to(rng.random((1, 3000, 4)), (5000, 3000, 4))
    for thing in (cf.Scene(cube), cf.Labels(cube[..., 0] > 0.5)):
        assert pictures(thing)[0].shape == (715, 429, 3)
